//! Where a message's parts are, so that no chunk has to scan for one.

use std::collections::{BTreeSet, HashMap};

use crate::vercel::{DataPart, Part};

/// The positions of the parts that later chunks can name.
#[derive(Debug, Clone, Default)]
pub(super) struct Index {
    /// Of each `step-start`, ascending.
    steps: Vec<usize>,
    /// By call id. A later step may use an id again.
    pub(super) tools: Positions,
    /// By approval id.
    pub(super) approvals: Positions,
    /// By name, then id.
    data: HashMap<String, Positions>,
}

impl Index {
    pub(super) fn of(parts: &[Part]) -> Self {
        let mut index = Self::default();
        parts.iter().enumerate().for_each(|(at, part)| index.add(at, part));
        index
    }

    /// Adds a part to the message, and gives its position.
    pub(super) fn push(&mut self, parts: &mut Vec<Part>, part: Part) -> usize {
        self.add(parts.len(), &part);
        parts.push(part);
        parts.len() - 1
    }

    fn add(&mut self, at: usize, part: &Part) {
        match part {
            Part::StepStart(_) => self.steps.push(at),
            Part::Tool(tool) => {
                self.tools.add(&tool.tool_call_id, at);
                if let Some(approval) = &tool.approval {
                    self.approvals.add(&approval.id, at);
                }
            }
            Part::Data(DataPart { name, id: Some(id), .. }) => {
                self.data.entry(name.clone()).or_default().add(id, at);
            }
            _ => {}
        }
    }

    /// Removes from the message what follows its last `step-start`.
    pub(super) fn remove_current_step(&mut self, parts: &mut Vec<Part>) {
        let start = self.current_step();
        for (at, part) in (start..).zip(parts.drain(start..)) {
            match part {
                Part::Tool(tool) => {
                    self.tools.remove(&tool.tool_call_id, at);
                    if let Some(approval) = &tool.approval {
                        self.approvals.remove(&approval.id, at);
                    }
                }
                Part::Data(DataPart { name, id: Some(id), .. }) => {
                    self.data.entry(name).or_default().remove(&id, at);
                }
                _ => {}
            }
        }
    }

    /// Where the parts of the current step begin.
    pub(super) fn current_step(&self) -> usize {
        self.steps.last().map_or(0, |at| at + 1)
    }

    /// The last `step-start` before `at`.
    pub(super) fn step_before(&self, at: usize) -> Option<usize> {
        self.steps[..self.steps.partition_point(|&step| step < at)].last().copied()
    }

    pub(super) fn data(&self, name: &str, id: &str) -> Option<usize> {
        self.data.get(name)?.since(id, 0).next()
    }
}

/// The positions of the parts that have each id.
#[derive(Debug, Clone, Default)]
pub(super) struct Positions(HashMap<String, BTreeSet<usize>>);

impl Positions {
    pub(super) fn add(&mut self, id: &str, at: usize) {
        self.0.entry(id.to_owned()).or_default().insert(at);
    }

    pub(super) fn remove(&mut self, id: &str, at: usize) {
        if self.0.get_mut(id).is_some_and(|positions| positions.remove(&at) && positions.is_empty()) {
            self.0.remove(id);
        }
    }

    /// Those from `start` on, ascending.
    pub(super) fn since(&self, id: &str, start: usize) -> impl Iterator<Item = usize> {
        self.0.get(id).into_iter().flat_map(move |positions| positions.range(start..)).copied()
    }

    pub(super) fn last(&self, id: &str) -> Option<usize> {
        self.0.get(id)?.last().copied()
    }
}
