//! Spells out the fields that the events have in common.

/// Declares `Event`, from groups of `Variant = "type" { its own fields }`, and what reads the common fields.
///
/// `(latest)` on a delta is for its `sequence_number` and `obfuscation`. A hand-written row sees to that itself.
macro_rules! events {
    (
        $(#[$meta:meta])*
        pub enum Event {
            of_the_stream { $($(#[$a_meta:meta])* $a:ident = $a_type:literal { $($a_fields:tt)* })* }
            of_an_item { $($(#[$b_meta:meta])* $b:ident = $b_type:literal { $($b_fields:tt)* })* }
            deltas { $($(#[$c_meta:meta])* $c:ident = $c_type:literal $(($latest:ident))? { $($c_fields:tt)* })* }
        }
    ) => {
        $(#[$meta])*
        pub enum Event {
            $(
                $(#[$a_meta])*
                #[serde(rename = $a_type)]
                $a {
                    $($a_fields)*
                    /// The event's number within its response.
                    sequence_number: Option<u64>,
                    /// Unknown properties, and optional ones that were `null`.
                    #[codec(rest)]
                    rest: Map<String, Value>,
                },
            )*
            $(
                $(#[$b_meta])*
                #[serde(rename = $b_type)]
                $b {
                    /// The item's id.
                    item_id: Option<String>,
                    /// The item's position in the response's output.
                    output_index: Option<u32>,
                    $($b_fields)*
                    /// The event's number within its response.
                    sequence_number: Option<u64>,
                    /// Unknown properties, and optional ones that were `null`.
                    #[codec(rest)]
                    rest: Map<String, Value>,
                },
            )*
            $(
                $(#[$c_meta])*
                #[serde(rename = $c_type)]
                $c {
                    /// The item's id.
                    item_id: Option<String>,
                    /// The item's position in the response's output.
                    output_index: Option<u32>,
                    $($c_fields)*
                    /// The event's number within its response. Of joined deltas, the last one's.
                    $(#[codec($latest)])?
                    sequence_number: Option<u64>,
                    /// Padding that hides the delta's length. Of joined deltas, the last one's.
                    $(#[codec($latest)])?
                    obfuscation: Option<String>,
                    /// Unknown properties, and optional ones that were `null`.
                    #[codec(rest)]
                    rest: Map<String, Value>,
                },
            )*
            /// What the application gives the model: a prompt, or the results of tools. This type is
            /// the channel's own.
            #[serde(rename = "input")]
            #[codec(data = items)]
            Input {
                /// The items, as in a request's `input`.
                items: Vec<InputItem>,
                /// Unknown properties.
                #[codec(rest)]
                rest: Map<String, Value>,
            },
            /// An unknown type, or a known one whose properties do not fit, as its whole JSON.
            #[codec(other)]
            Other(Value),
        }

        impl Event {
            /// The event's `type`. Empty for an [`Other`](Self::Other) that has none.
            pub fn event_type(&self) -> &str {
                match self {
                    $(Self::$a { .. } => $a_type,)*
                    $(Self::$b { .. } => $b_type,)*
                    $(Self::$c { .. } => $c_type,)*
                    Self::Input { .. } => "input",
                    Self::Other(json) => json.get("type").and_then(Value::as_str).unwrap_or_default(),
                }
            }

            /// The event's number within its response, if the server gives one.
            pub fn sequence_number(&self) -> Option<u64> {
                match self {
                    $(Self::$a { sequence_number, .. })|*
                    | $(Self::$b { sequence_number, .. })|*
                    | $(Self::$c { sequence_number, .. })|* => *sequence_number,
                    Self::Input { .. } => None,
                    Self::Other(json) => json.get("sequence_number").and_then(Value::as_u64),
                }
            }

            pub(super) fn is_delta(&self) -> bool {
                matches!(self, $(Self::$c { .. })|*)
            }

            /// The item that the event is about.
            pub(super) fn address(&self) -> Option<Address<'_>> {
                match self {
                    $(Self::$b { item_id, output_index, .. })|*
                    | $(Self::$c { item_id, output_index, .. })|* => {
                        Some(Address::new(*output_index, item_id.as_deref()))
                    }
                    Self::OutputItemAdded { item, output_index, .. }
                    | Self::OutputItemDone { item, output_index, .. } => Some(Address::of(*output_index, item)),
                    _ => None,
                }
            }
        }
    };
}

pub(super) use events;
