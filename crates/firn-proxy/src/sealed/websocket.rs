//! Carrying a WebSocket, with the values hidden in what the host sends.

use std::io;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::mask::Mask;

const BUFFER: usize = 64 * 1024;

pub(super) async fn carry(
    client: impl AsyncRead + AsyncWrite,
    server: impl AsyncRead + AsyncWrite,
    mask: Mask,
) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let outwards = async {
        tokio::io::copy(&mut from_client, &mut to_server).await?;
        to_server.shutdown().await
    };
    let inwards = async {
        let (mut frames, mut buffer) = (Frames::new(mask), vec![0; BUFFER]);
        loop {
            let count = from_server.read(&mut buffer).await?;
            if count == 0 {
                return to_client.shutdown().await;
            }
            to_client.write_all(&frames.push(&buffer[..count])).await?;
            to_client.flush().await?;
        }
    };
    // The protocol has its own closing words, so either side's end is the end.
    tokio::select! {
        ended = outwards => ended,
        ended = inwards => ended,
    }
}

/// Follows the frames of RFC 6455, so that nothing is held back past the end of one.
pub(super) struct Frames {
    fresh: Mask,
    mask: Mask,
    /// As much of the next frame's head as has arrived.
    head: Vec<u8>,
    /// What is left of this frame's payload.
    left: u64,
}

impl Frames {
    pub(super) fn new(mask: Mask) -> Self {
        Self {
            fresh: mask.clone(),
            mask,
            head: Vec::new(),
            left: 0,
        }
    }

    pub(super) fn push(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        let mut shown = Vec::with_capacity(bytes.len());
        while let Some((first, after_first)) = bytes.split_first() {
            if self.left == 0 {
                shown.push(*first);
                self.head.push(*first);
                if let Some(length) = payload_length(&self.head) {
                    (self.left, self.mask) = (length, self.fresh.clone());
                    self.head.clear();
                }
                bytes = after_first;
                continue;
            }
            let count = usize::try_from(self.left).map_or(bytes.len(), |it| it.min(bytes.len()));
            let payload;
            (payload, bytes) = bytes.split_at(count);
            self.left -= count as u64;
            shown.extend_from_slice(&self.mask.push(Bytes::copy_from_slice(payload)));
            if self.left == 0 {
                shown.extend_from_slice(&self.mask.release());
            }
        }
        shown
    }
}

/// `None` until the head is whole.
fn payload_length(head: &[u8]) -> Option<u64> {
    let [_, second, rest @ ..] = head else {
        return None;
    };
    let (length, rest) = match second & 0x7f {
        126 => rest
            .split_first_chunk()
            .map(|(it, rest)| (u16::from_be_bytes(*it).into(), rest))?,
        127 => rest
            .split_first_chunk()
            .map(|(it, rest)| (u64::from_be_bytes(*it), rest))?,
        short => (short.into(), rest),
    };
    let key = if second & 0x80 == 0 { 0 } else { 4 };
    (rest.len() == key).then_some(length)
}
