//! The provider's errors.

use std::fmt;

use serde_json::{Map, Value};

use crate::lossless::{record, string_enums};

record! {
    /// Why a reply failed.
    #[derive(Default)]
    pub struct ApiError {
        /// Its `type`.
        pub kind: Option<ErrorKind> = optional("type"),
        /// The provider's explanation.
        pub message: Option<String> = optional,
    }
}

impl ApiError {
    /// An error of this kind, with this explanation.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind: Some(kind), message: Some(message.into()), rest: Map::new() }
    }

    /// The best account of an `error` event that does not have the API's shape.
    pub(super) fn from_malformed(event: &Value) -> Self {
        let text = [&event["error"]["message"], &event["error"], &event["message"]]
            .into_iter()
            .find_map(Value::as_str);
        Self { message: Some(text.map_or_else(|| event.to_string(), str::to_owned)), ..Self::default() }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.as_ref().map(ErrorKind::as_str);
        f.write_str(self.message.as_deref().or(kind).unwrap_or("the provider failed"))
    }
}

impl std::error::Error for ApiError {}

string_enums! {
    /// The class of an [`ApiError`].
    ErrorKind {
        /// The request is at fault.
        InvalidRequest = "invalid_request_error",
        /// The key was refused.
        Authentication = "authentication_error",
        /// The account cannot be charged.
        Billing = "billing_error",
        /// The key may not do this.
        Permission = "permission_error",
        /// Something that the request names does not exist.
        NotFound = "not_found_error",
        /// The request conflicts with a resource's state.
        Conflict = "conflict_error",
        /// The account is over a rate limit.
        RateLimit = "rate_limit_error",
        /// The request took too long.
        Timeout = "timeout_error",
        /// The provider is at fault.
        Api = "api_error",
        /// The provider is too busy.
        Overloaded = "overloaded_error",
    }
}
