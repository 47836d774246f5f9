//! A call's output, in bounded memory, and the result that is made of it.

use std::collections::VecDeque;
use std::time::Duration;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use crate::{Outcome, Stream};

/// How much is kept of each end of each stream. A build's first error and its verdict are at
/// opposite ends.
const KEPT: usize = 12 * 1024;

#[derive(Default)]
struct HeadAndTail {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: u64,
}

impl HeadAndTail {
    fn push(&mut self, chunk: &[u8]) {
        let (head, rest) = chunk.split_at(chunk.len().min(KEPT - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(KEPT);
        self.tail.drain(..excess);
        self.cut += excess as u64;
    }

    fn text(&self) -> String {
        let gap = match self.cut {
            0 => String::new(),
            cut => format!("\n[firn: {cut} bytes of output were cut here]\n"),
        };
        let (front, back) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), front, back].concat()).into_owned()
    }
}

/// Indexed by [`Stream`].
#[derive(Default)]
pub(super) struct Capture([HeadAndTail; 2]);

impl Capture {
    pub(super) fn push(&mut self, stream: Stream, chunk: &[u8]) {
        self.0[stream as usize].push(chunk);
    }

    pub(super) fn result(&self, outcome: &Outcome, timed_out: Option<Duration>) -> CallToolResult {
        let [stdout, stderr] = self.0.each_ref().map(HeadAndTail::text);
        let mut text = format!("status: {}\n", outcome.status);
        if let Some(limit) = timed_out {
            text += &format!(
                "timed out after {} s, and was killed; a larger `timeout` gives it longer\n",
                limit.as_secs_f64()
            );
        }
        for (title, body) in [
            ("stdout", &stdout),
            ("stderr", &stderr),
            ("refused", &outcome.refusals),
        ] {
            if !body.is_empty() {
                text += &format!("{title}:\n{}\n", body.strip_suffix('\n').unwrap_or(body));
            }
        }
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        result.is_error = Some(outcome.status != 0 || timed_out.is_some());
        result.structured_content = Some(json!({
            "status": outcome.status,
            "stdout": stdout,
            "stderr": stderr,
            "truncated": self.0.iter().any(|ends| ends.cut > 0),
            "timed_out": timed_out.is_some(),
            "refusals": outcome.refusals,
        }));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(text: &str) -> String {
        let mut ends = HeadAndTail::default();
        text.as_bytes()
            .chunks(1000)
            .for_each(|chunk| ends.push(chunk));
        ends.text()
    }

    #[test]
    fn output_that_fits_is_whole_even_where_a_character_spans_the_two_ends() {
        let text = format!("x{}", "é".repeat(KEPT - 1));
        assert_eq!(kept(&text), text);
    }

    #[test]
    fn longer_output_keeps_both_ends_and_counts_the_rest() {
        let text = kept(&format!("first{}last", "x".repeat(2 * KEPT)));
        assert!(text.starts_with("first") && text.ends_with("last"));
        assert!(text.contains("9 bytes of output were cut"));
    }
}
