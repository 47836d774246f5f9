//! Draws the board. In a small window, the chosen question comes before all else.

use std::time::Instant;

use firn_grant::internal::messages::escaped;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::board::{Asked, Board, Message};
use super::cursor::Readiness;
use crate::live::words;

const MOST_QUESTION_ROWS: usize = 5;
const MOST_REASON_ROWS: usize = 4;
const MOST_MESSAGE_ROWS: usize = 3;
/// Stands before each row of a program's own words, so that none can pass for firn's.
const QUOTED: &str = "  │ ";

type Rows = Vec<Line<'static>>;

/// Tells whether all that the chosen question would grant is on the screen.
pub(super) fn draw(frame: &mut Frame, board: &Board) -> bool {
    let mut rest = frame.area();
    let (width, height) = (usize::from(rest.width), usize::from(rest.height));
    let footer = footer(board, width);
    let footer_area = take_bottom(&mut rest, footer.len());
    frame.render_widget(Paragraph::new(footer), footer_area);

    let mut is_whole = true;
    if let Some(asked) = board.cursor.chosen() {
        let mut rows = facts(board, asked, width);
        is_whole = rows.len() < usize::from(rest.height);
        rows.extend(reason(asked, width));
        let area = take_bottom(&mut rest, rows.len() + 1);
        section(frame, area, "The chosen question", rows);
        let all = board.questions();
        let rows = question_list(board, &all);
        let area = take_bottom(&mut rest, rows.len() + 1);
        section(frame, area, &format!("Questions: {}", all.len()), rows);
    }

    let rows = runs(board, (height / 4).max(2));
    let log_height = usize::from(rest.height).saturating_sub(rows.len() + 1);
    let log_area = take_bottom(&mut rest, log_height);
    section(frame, rest, "Runs", rows);
    let rows = log(board, width, log_height.saturating_sub(1));
    section(frame, log_area, "Refusals", rows);
    is_whole
}

fn take_bottom(rest: &mut Rect, rows: usize) -> Rect {
    let height = rest.height.min(rows.try_into().unwrap_or(u16::MAX));
    rest.height -= height;
    Rect::new(rest.x, rest.bottom(), rest.width, height)
}

fn section(frame: &mut Frame, area: Rect, title: &str, rows: Rows) {
    let title = format!("{title} ").bold();
    let block = Block::new().borders(Borders::TOP).title(title);
    frame.render_widget(Paragraph::new(rows).block(block), area);
}

fn runs(board: &Board, most: usize) -> Rows {
    let row = |run| {
        let (state, activity) = (words::state(run), words::activity(run));
        let project = escaped(run.project());
        Line::from(format!(
            "{}  {state:7}  {project}  {activity}",
            run.entry.id
        ))
    };
    let mut rows: Rows = board.runs.iter().map(row).collect();
    if rows.is_empty() {
        rows.push("No run is live.".into());
    } else if rows.len() > most {
        let more = rows.split_off(most - 1).len();
        rows.push(
            format!("and {more} more, which `firn ps` lists")
                .dim()
                .into(),
        );
    }
    rows
}

/// The latest rows that fit.
fn log(board: &Board, width: usize, height: usize) -> Rows {
    let mut rows = Rows::new();
    for (id, logged) in board.log.iter().rev() {
        if rows.len() >= height {
            break;
        }
        let (mut margin, indent) = (format!("{id}  "), " ".repeat(id.len() + 2));
        let (mut own, mut style) = (Rows::new(), Style::new());
        for line in words::logged(logged) {
            own.extend(wrapped((&margin, &indent), &line, width, style));
            (margin, style) = (indent.clone(), Style::new().dim());
        }
        rows.splice(..0, own);
    }
    rows.split_off(rows.len().saturating_sub(height))
}

fn question_list(board: &Board, all: &[Asked]) -> Rows {
    let chosen = board.cursor.position(all).unwrap_or(0);
    let row = |(position, asked): (usize, &Asked)| {
        let text = format!("{}  {}", asked.entry.id, escaped(&asked.question.request));
        match position == chosen {
            true => format!("> {text}").reversed().into(),
            false => format!("  {text}").into(),
        }
    };
    let hidden = (chosen + 1).saturating_sub(MOST_QUESTION_ROWS);
    let shown = all.iter().enumerate().skip(hidden).take(MOST_QUESTION_ROWS);
    shown.map(row).collect()
}

/// What firn itself knows of a question.
fn facts(board: &Board, Asked { entry, question }: &Asked, width: usize) -> Rows {
    const INDENT: &str = "         ";
    let fact = |label: &str, text: &str, style| {
        let margin = format!("{label:0$}", INDENT.len());
        wrapped((&margin, INDENT), &escaped(text), width, style)
    };
    let mut rows = fact("Request", &question.request, Style::new().bold());
    for (position, gain) in question.gains.iter().enumerate() {
        let label = if position == 0 { "Gains" } else { "" };
        rows.extend(fact(label, gain, Style::new().yellow()));
    }
    let program = question.program.as_deref().unwrap_or("not known");
    rows.extend(fact("Program", program, Style::new()));
    if let Some(run) = board.runs.iter().find(|it| it.entry == *entry) {
        rows.extend(fact("From", &words::run(run), Style::new()));
    }
    rows
}

fn reason(asked: &Asked, width: usize) -> Rows {
    let Some(reason) = &asked.question.reason else {
        return Rows::new();
    };
    let style = Style::new().italic();
    let mut rows = wrapped((QUOTED, QUOTED), &escaped(reason), width, style);
    if rows.len() > MOST_REASON_ROWS {
        rows.truncate(MOST_REASON_ROWS - 1);
        rows.push(format!("{QUOTED}…").into());
    }
    let heading = "Reason, in the program's own words, which firn has not checked:";
    rows.insert(0, heading.into());
    rows
}

fn footer(board: &Board, width: usize) -> Rows {
    let (text, style) = match &board.message {
        Some(Message::Success(text)) => (&**text, Style::new().green()),
        Some(Message::Trouble(text)) => (&**text, Style::new().red()),
        None => ("", Style::new()),
    };
    let message = text
        .lines()
        .flat_map(|it| wrapped(("", ""), it, width, style));
    let keys = match board.cursor.readiness(Instant::now()) {
        _ if board.cursor.chosen().is_none() => "q quit",
        Readiness::Unsettled => "q quit   ↑↓ choose",
        Readiness::CutOff => "q quit   ↑↓ choose   r refuse   (enlarge the window to allow)",
        Readiness::Ready => "q quit   ↑↓ choose   r refuse   a allow",
    };
    let keys = Line::from(keys.bold());
    message.take(MOST_MESSAGE_ROWS).chain([keys]).collect()
}

/// Breaks `text` anywhere, and drops none of it, not even a space: it may be a path.
fn wrapped((first, later): (&str, &str), text: &str, width: usize, style: Style) -> Rows {
    let (mut rows, mut row) = (Rows::new(), first.to_owned());
    for c in text.chars() {
        row.push(c);
        if row.width() > width {
            row.pop();
            rows.push(Line::styled(row, style));
            row = format!("{later}{c}");
        }
    }
    rows.push(Line::styled(row, style));
    rows
}
