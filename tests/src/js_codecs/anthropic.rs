//! The JS SDK's rows for this provider.
