//! Today's engine, spoken to by a released client.

use std::io::{Read, Write};
use std::process::Stdio;

use super::comparison::{NewKeys, assert_keeps, is_a_rewording};
use super::conversation::{Call, Conversation, Frame, expect_greeting};
use super::{World, entries, releases};
use crate::fixture::FIRN;

#[test]
fn the_engine_answers_a_released_client_as_the_released_engine_did() {
    for release in releases() {
        for directory in entries(&release.join("engine")) {
            let world = World::of(&release);
            let conversation = Conversation::load(&world, &directory);
            // Only a failing test waits this long.
            let mut engine = world.fixture.command("timeout");
            engine.args(["120", FIRN, "engine"]);
            engine.stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut engine = engine.spawn().unwrap();
            let mut to = engine.stdin.take().unwrap();
            let mut from = engine.stdout.take().unwrap();
            expect_greeting(&mut from, &conversation.engine_greeting);
            let greeting = conversation.client_greeting.as_bytes();
            to.write_all(greeting).unwrap();
            for call in &conversation.calls {
                make(call, &mut to, &mut from);
            }
            // Its input stays open, so only this can end it.
            Frame::detach().write(0, &mut to);
            assert!(engine.wait().unwrap().success(), "{}", directory.display());
        }
    }
}

fn make(call: &Call, to: &mut impl Write, from: &mut impl Read) {
    let request = &call.request;
    Frame::Message(request.clone()).write(call.number, to);

    let follow_ups = call.follow_ups.iter();
    let (mut orders, input): (Vec<_>, Vec<_>) = follow_ups.partition(|it| it.message().is_some());
    input.iter().for_each(|it| it.write(call.number, to));
    let mut progress = Vec::new();
    let reply = loop {
        let (number, frame) = Frame::read(from).unwrap_or_else(|| panic!("no reply to {request}"));
        assert_eq!(number, call.number, "{frame:?}");
        if let Some(reply) = frame.message() {
            break reply.clone();
        }
        progress.push(frame);
        // The released client gave its orders once the program had printed.
        orders.drain(..).for_each(|it| it.write(call.number, to));
    };

    assert_keeps(&call.reply, &reply, NewKeys::Refused, request);
    let both = |digit| [&call.progress, &progress].map(|it| lines(it, digit));
    let ([released, today], [released_errors, errors]) = (both(b'1'), both(b'2'));
    assert_eq!(today, released, "{request}");
    assert!(is_a_rewording(&released_errors, &errors), "{errors}");
    let credits = |all: &[Frame]| {
        all.iter()
            .filter(|it| matches!(it, Frame::Message(_)))
            .count()
    };
    assert_eq!(credits(&progress), credits(&call.progress), "{request}");
}

/// Repeats are dropped: how often a program prints before it is stopped is a matter of time.
fn lines(frames: &[Frame], stream: u8) -> String {
    let chunks = frames.iter().filter_map(|frame| match frame {
        Frame::Stream(digit, text) if *digit == stream => Some(text.as_str()),
        _ => None,
    });
    let text: String = chunks.collect();
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.dedup();
    lines.concat()
}
