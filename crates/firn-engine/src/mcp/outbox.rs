//! Writing to the client. The answers to a batch wait for each other, and go as one list.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};

use rmcp::model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde::Serialize;

pub(super) struct Outbox {
    output: File,
    batches: Vec<Batch>,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) awaited: HashSet<RequestId>,
    pub(super) answers: Vec<ServerJsonRpcMessage>,
}

impl Outbox {
    pub(super) fn new(output: File) -> Self {
        let batches = Vec::new();
        Self { output, batches }
    }

    pub(super) fn send(&mut self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        match id.and_then(|id| self.take_batch_awaiting(id)) {
            Some(mut batch) => {
                batch.answers.push(message);
                self.gather(batch)
            }
            None => self.write(&message),
        }
    }

    /// A request that was cancelled gets no answer, so its batch must not wait for one.
    pub(super) fn give_up_on(&mut self, id: &RequestId) -> io::Result<()> {
        let batch = self.take_batch_awaiting(id);
        batch.map_or(Ok(()), |batch| self.gather(batch))
    }

    /// Keeps a batch until it has all its answers.
    pub(super) fn gather(&mut self, batch: Batch) -> io::Result<()> {
        if !batch.awaited.is_empty() {
            self.batches.push(batch);
        } else if !batch.answers.is_empty() {
            self.write(&batch.answers)?;
        }
        Ok(())
    }

    fn take_batch_awaiting(&mut self, id: &RequestId) -> Option<Batch> {
        let index = (self.batches.iter_mut()).position(|it| it.awaited.remove(id))?;
        Some(self.batches.swap_remove(index))
    }

    fn write(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.output.write_all(&line)
    }
}
