// Starts `firn lsp` for .ral files.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

exports.activate = async () => {
  const command = workspace.getConfiguration("firn").get("path", "firn");
  const documentSelector = [{ language: "ral" }];
  client = new LanguageClient("firn", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
};

exports.deactivate = () => client?.stop();
