//! A codec with a row of every kind.

#![allow(missing_docs, reason = "the attributes say what each row is for")]

use ai_transport::Codec;

use crate::reply::Streamed;

#[derive(Debug, Clone, PartialEq, Codec)]
#[codec(id = "test-chat")]
#[serde(rename_all = "kebab-case")]
pub enum Chat {
    Note {
        text: String,
    },
    #[codec(append = "text:{id}", data = text)]
    Delta {
        id: u32,
        text: String,
        /// Deltas that differ in this cannot join.
        style: Option<String>,
        #[codec(latest)]
        sequence: Option<u32>,
        #[codec(each)]
        score: Option<u32>,
    },
    #[codec(append = "text:{id}", ends = "text:{id}", data = text)]
    LastDelta {
        id: u32,
        text: String,
    },
    /// Ends one stream and continues another.
    #[codec(append = "text:{id}", ends = "text:{from}", data = text)]
    Handover {
        from: u32,
        id: u32,
        text: String,
    },
    #[codec(ends = "text:{id}")]
    End {
        id: u32,
        text: Option<String>,
    },
    #[codec(publish = "job:{id}")]
    JobStart {
        id: u32,
    },
    #[codec(update = "job:{id}", data = status)]
    JobStatus {
        id: u32,
        step: u32,
        status: String,
    },
    #[codec(ends = "job:{id}")]
    JobEnd {
        id: u32,
    },
    #[codec(ephemeral)]
    Typing {
        number: u32,
        text: String,
    },
    #[codec(skip)]
    Ping,
    Done,
}

impl Chat {
    pub fn note(text: impl Into<String>) -> Self {
        Self::Note { text: text.into() }
    }

    pub fn delta(id: u32, text: impl Into<String>) -> Self {
        Self::Delta { id, text: text.into(), style: None, sequence: None, score: None }
    }

    pub fn end(id: u32) -> Self {
        Self::End { id, text: None }
    }
}

impl Streamed for Chat {
    fn stream(&self) -> Option<String> {
        match self {
            Self::Delta { id, .. } | Self::LastDelta { id, .. } | Self::Handover { id, .. } => {
                Some(id.to_string())
            }
            _ => None,
        }
    }

    fn absorb(&mut self, next: &Self) -> bool {
        match (self, next) {
            (
                Self::Delta { text, style, sequence, score: None, .. },
                Self::Delta { text: more, style: next_style, sequence: latest, score: None, .. },
            ) if style == next_style => {
                *sequence = *latest;
                text.push_str(more);
            }
            // The pieces of one that was too long for a message.
            (Self::LastDelta { text, .. }, Self::LastDelta { text: more, .. }) => text.push_str(more),
            (Self::Handover { from, text, .. }, Self::Handover { from: same, text: more, .. })
                if from == same =>
            {
                text.push_str(more);
            }
            _ => return false,
        }
        true
    }
}
