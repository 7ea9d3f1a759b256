//! Applies a JSON Patch, all or nothing.
//!
//! A few short patches could double a document again and again, or nest it until dropping it
//! overflows the stack, so both are limited.

use std::fmt::Display;

use ai_transport_core::json::MAX_DEPTH;
use json_patch::PatchOperation as Operation;
use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use super::FoldError;
use crate::ag_ui::PatchOperation;

/// The [`size`] past which a `copy` cannot take a document.
const MAX_SIZE_BY_COPY: usize = 16 << 20;

pub(super) fn apply(document: &mut Value, patch: &[PatchOperation]) -> Result<(), FoldError> {
    let convert = |(at, operation)| convert(operation).map_err(|reason| failed(at, reason));
    let patch: Vec<_> = patch.iter().enumerate().map(convert).collect::<Result<_, _>>()?;
    if !patch.iter().any(|operation| growing_source(operation).is_some()) {
        return json_patch::patch(document, &patch).map_err(|error| rejected(error.operation, &error));
    }

    // What such an operation takes is known only once those before it have run.
    let (mut draft, mut bytes) = (document.clone(), size(document));
    for (at, operation) in patch.iter().enumerate() {
        if let Some(value) = growing_source(operation).and_then(|from| draft.pointer(from.as_str())) {
            check_depth(operation.path().count(), value).map_err(|reason| failed(at, reason))?;
            if let Operation::Copy(_) = operation {
                bytes += size(value);
                if bytes > MAX_SIZE_BY_COPY {
                    return Err(failed(at, "the copy would make the document too large"));
                }
            }
        }
        json_patch::patch_unsafe(&mut draft, std::slice::from_ref(operation))
            .map_err(|error| rejected(at, &error))?;
    }
    *document = draft;
    Ok(())
}

fn convert(operation: &PatchOperation) -> Result<Operation, String> {
    use json_patch::{
        AddOperation, CopyOperation, MoveOperation, RemoveOperation, ReplaceOperation, TestOperation,
    };

    let pointer = |path: &str| PointerBuf::parse(path).map_err(|_| format!("{path:?} is not a JSON Pointer"));
    let operands = |path: &str, value: &Value| {
        let path = pointer(path)?;
        check_depth(path.count(), value).map(|()| (path, value.clone()))
    };
    match operation {
        PatchOperation::Add(add) => {
            operands(&add.path, &add.value).map(|(path, value)| Operation::Add(AddOperation { path, value }))
        }
        PatchOperation::Replace(replace) => operands(&replace.path, &replace.value)
            .map(|(path, value)| Operation::Replace(ReplaceOperation { path, value })),
        PatchOperation::Test(test) => operands(&test.path, &test.value)
            .map(|(path, value)| Operation::Test(TestOperation { path, value })),
        PatchOperation::Remove(remove) => {
            Ok(Operation::Remove(RemoveOperation { path: pointer(&remove.path)? }))
        }
        PatchOperation::Move(moved) => {
            Ok(Operation::Move(MoveOperation { from: pointer(&moved.from)?, path: pointer(&moved.path)? }))
        }
        PatchOperation::Copy(copy) => {
            Ok(Operation::Copy(CopyOperation { from: pointer(&copy.from)?, path: pointer(&copy.path)? }))
        }
        PatchOperation::Other(_) => Err(format!("{:?} is unknown, or lacks an operand", operation.kind())),
    }
}

/// Where an operation takes its value from, if that can make the document larger or deeper.
fn growing_source(operation: &Operation) -> Option<&PointerBuf> {
    match operation {
        Operation::Copy(copy) => Some(&copy.from),
        Operation::Move(moved) if moved.path.count() > moved.from.count() => Some(&moved.from),
        _ => None,
    }
}

fn check_depth(levels_above: usize, value: &Value) -> Result<(), String> {
    if levels_above + depth(value) > MAX_DEPTH {
        return Err(format!("the document would nest more than {MAX_DEPTH} levels deep"));
    }
    Ok(())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

/// Roughly the bytes of memory that a value takes. It does not depend on the build, so that all
/// readers refuse the same patch.
fn size(value: &Value) -> usize {
    const NODE: usize = 32;
    NODE + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(entries) => entries.iter().map(|(name, value)| NODE + name.len() + size(value)).sum(),
        _ => 0,
    }
}

fn rejected(operation: usize, error: &json_patch::PatchError) -> FoldError {
    failed(operation, format_args!("{} at {:?}", error.kind, error.path.as_str()))
}

fn failed(operation: usize, reason: impl Display) -> FoldError {
    FoldError::PatchFailed { operation, reason: reason.to_string() }
}
