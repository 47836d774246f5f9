//! What the server reads of a client's messages.
//!
//! `lsp_types` refuses a whole message for one bracket or space in a URI, and clients send those.
//! So URIs are plain text here, and go back exactly as they came.

use lsp_types::{Position, TextDocumentContentChangeEvent};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Initialize {
    #[serde(default)]
    pub(crate) capabilities: Value,
    pub(crate) root_uri: Option<String>,
    pub(crate) workspace_folders: Option<Vec<Identifier>>,
}

#[derive(Deserialize)]
pub(crate) struct Identifier {
    pub(crate) uri: String,
    pub(crate) version: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Open {
    pub(crate) text_document: Item,
}

#[derive(Deserialize)]
pub(crate) struct Item {
    #[serde(flatten)]
    pub(crate) identifier: Identifier,
    pub(crate) text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Change {
    pub(crate) text_document: Identifier,
    pub(crate) content_changes: Vec<TextDocumentContentChangeEvent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Close {
    pub(crate) text_document: Identifier,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct At {
    pub(crate) text_document: Identifier,
    pub(crate) position: Position,
}
