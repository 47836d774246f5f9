// Reads the grammar with the TextMate engine that VS Code uses.

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const repository = path.join(__dirname, "../..");
const manifest = require("../vscode/package.json");
const [{ scopeName, path: grammarFile }] = manifest.contributes.grammars;

const grammar = new textmate.Registry({
  onigLib: oniguruma
    .loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")))
    .then(() => oniguruma),
  loadGrammar: async () => require(path.join("../vscode", grammarFile)),
}).loadGrammar(scopeName);

/** Each token as `TEXT=SCOPE`, with its innermost scope, and how much is still open at the end. */
async function read(text) {
  const tokens = [];
  let state = textmate.INITIAL;
  for (const line of text.split("\n")) {
    const result = (await grammar).tokenizeLine(line, state);
    for (const { startIndex, endIndex, scopes } of result.tokens) {
      tokens.push(`${line.slice(startIndex, endIndex)}=${scopes.at(-1).replace(/\.ral$/, "")}`);
    }
    state = result.ruleStack;
  }
  return { tokens, open: state.depth - 1 };
}

function keywordsOfServer() {
  const textDocument = { uri: "untitled:1", text: "" };
  const input = [
    { id: 1, method: "initialize", params: {} },
    { method: "textDocument/didOpen", params: { textDocument } },
    { id: 2, method: "textDocument/completion", params: { textDocument, position: { line: 0, character: 0 } } },
  ]
    .map((message) => JSON.stringify(message))
    .map((body) => `Content-Length: ${body.length}\r\n\r\n${body}`)
    .join("");
  const { stdout } = spawnSync("firn", ["lsp"], { input, encoding: "utf8" });
  const KEYWORD = 14;
  const { result } = JSON.parse(stdout.split("\r\n\r\n").at(-1));
  return result.filter((item) => item.kind === KEYWORD).map((item) => item.label);
}

for (const [text, ...expected] of [
  ["ls a#b # it's", "ls=entity.name.function", "a#b=string.unquoted", "# it's=comment.line.number-sign"],
  ["echo #'it's'# 1", "it's=string.quoted.single", "1=constant.numeric"],
  ["echo 'a\n# $b' x", "# $b=string.quoted.single", "x=string.unquoted"],
  ["echo if 1.2.3 3.10 true", "if=string.unquoted", "1.2.3=string.unquoted", "3.10=constant.numeric", "true=constant.language"],
  ["if $a { b } else { c }", "else=keyword.control", "b=entity.name.function", "$a=variable.other"],
  ["if not exists f { a } elsif succeeds { b } { c } elsif true { }", "if=keyword.control", "not =keyword.operator", "exists=entity.name.function", "f=string.unquoted", "elsif=keyword.control", "succeeds=entity.name.function", "true=constant.language"],
  ["grant [...$p, net: `offline] { cat xdg:config/x [xdg:a/b] >&2 }", "...=keyword.operator", "net=support.type.property-name", "xdg:config/x=string.unquoted", "xdg:a/b=string.unquoted", ">&2=keyword.operator"],
  ["let f = { |a [b, k]| cat | wc ? go }", "f=entity.name.function", "b=variable.parameter", "wc=entity.name.function", "go=entity.name.function"],
  ["let [k: v] = use 'a.ral'", "k=support.type.property-name", "v=variable.parameter", "use=keyword.control"],
  ["return [\nfs: [`cwd .,\n`host a:80]]", "fs=support.type.property-name", "`cwd=entity.name.type.tag", "a:80=string.unquoted"],
  ['echo "\\n \\d $(n)-th $x- !{f "}"} $[1 + 2] #"', "\\n=constant.character.escape", "\\d=invalid.illegal.escape", "$(n)=variable.other", "$x=variable.other", "f=entity.name.function", "+=keyword.operator", " #=string.quoted.double"],
  ["ls ...$a 2>&1 >~ f \\\n  more", "...=keyword.operator", "2>&1=keyword.operator", ">~=keyword.operator", "more=string.unquoted"],
]) {
  test(`scopes in ${JSON.stringify(text)}`, async () => {
    const { tokens, open } = await read(text);
    assert.deepEqual(expected.filter((token) => !tokens.includes(token)), [], tokens.join("\n"));
    assert.equal(open, 0);
  });
}

test("every keyword of the server is one in the grammar", async () => {
  const keywords = keywordsOfServer();
  assert.ok(keywords.includes("grant"));
  for (const keyword of keywords) {
    assert.match((await read(`${keyword} x`)).tokens[0], /=keyword/);
  }
});

test("the files that firn ships leave nothing open, and have nothing illegal", async () => {
  const files = ["examples", "crates/firn-host/profiles"]
    .map((folder) => path.join(repository, folder))
    .flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)))
    .filter((file) => file.endsWith(".ral"));
  assert.ok(files.length > 10);
  for (const file of files) {
    const { tokens, open } = await read(fs.readFileSync(file, "utf8"));
    assert.equal(open, 0, file);
    assert.deepEqual(tokens.filter((token) => token.includes("=invalid")), [], file);
  }
});
