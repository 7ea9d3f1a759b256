//! The operations of a JSON Patch (RFC 6902).

use serde_json::{Map, Value};

use crate::lossless::{record, tagged};

tagged! {
    /// One operation of a JSON Patch. Its paths are JSON Pointers.
    pub enum PatchOperation by "op" {
        /// Sets a property, or inserts into an array.
        Add(PathAndValue) = "add",
        /// Removes a value.
        Remove(PathOnly) = "remove",
        /// Replaces a value.
        Replace(PathAndValue) = "replace",
        /// Moves a value.
        Move(PathAndSource) = "move",
        /// Copies a value.
        Copy(PathAndSource) = "copy",
        /// Fails the patch unless a value is as given.
        Test(PathAndValue) = "test",
    }
}

record! {
    /// The operand of `remove`.
    pub struct PathOnly {
        /// Where the value is.
        pub path: String = required,
    }

    /// The operands of `add`, `replace` and `test`.
    pub struct PathAndValue {
        /// Where the value goes, or is.
        pub path: String = required,
        /// The value.
        pub value: Value = required,
    }

    /// The operands of `move` and `copy`.
    pub struct PathAndSource {
        /// Where the value is.
        pub from: String = required,
        /// Where it goes.
        pub path: String = required,
    }
}

impl PatchOperation {
    /// Sets a property, or inserts into an array. A path that ends in `/-` appends.
    pub fn add(path: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::Add(PathAndValue { path: path.into(), value: value.into(), rest: Map::new() })
    }

    /// Removes the value at `path`.
    pub fn remove(path: impl Into<String>) -> Self {
        Self::Remove(PathOnly { path: path.into(), rest: Map::new() })
    }

    /// Replaces the value at `path`.
    pub fn replace(path: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::Replace(PathAndValue { path: path.into(), value: value.into(), rest: Map::new() })
    }
}
