-- Edits a project in headless Neovim, with the settings that the manual gives.

local function eventually(what, holds)
  assert(vim.wait(30000, holds, 10), 'gave up waiting for ' .. what)
end

local function messages(buffer)
  return table.concat(vim.tbl_map(function(it) return it.message end, vim.diagnostic.get(buffer)), '\n')
end

local function ask(method, row, before)
  vim.api.nvim_win_set_cursor(0, { row, assert(vim.fn.getline(row):find(before, 1, true)) - 1 })
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return assert(client:request_sync('textDocument/' .. method, params, 30000, 0)).result
end

local status
vim.lsp.config('firn', { on_exit = function(code) status = code end })

vim.fn.writefile({ '# Says hello.', 'let greet = { |name| upper $name }' }, 'lib é.ral')
vim.fn.writefile({
  "let lib = use 'lib é.ral'\r",
  'echo 😀 $missing\r',
  '$lib[greet] you\r',
  'grant [fs: [read: [`cwd .]]] { ls }\r',
}, 'main.ral')
vim.cmd.edit('main.ral')
local main = vim.api.nvim_get_current_buf()

eventually('the error', function() return messages(main):find('$missing', 1, true) end)
local found = vim.diagnostic.get(main)[1]
assert(vim.fn.getline(2):sub(found.col + 1, found.end_col) == '$missing')
vim.api.nvim_buf_set_text(main, 1, found.col, 1, found.end_col, { '$lib[greet]' })
eventually('the edit to mend it', function() return messages(main) == '' end)

local hover = ask('hover', 3, 'greet').contents.value
assert(hover:find('String -> String', 1, true) and hover:find('Says hello.', 1, true), hover)
assert(ask('hover', 4, 'cwd').contents.value:find(vim.uv.cwd(), 1, true))
local tags = vim.tbl_map(function(it) return it.label end, ask('completion', 4, 'cwd'))
assert(vim.list_contains(tags, 'xdg-cache'), vim.inspect(tags))

vim.api.nvim_win_set_cursor(0, { 3, 6 })
vim.lsp.buf.definition()
eventually('the jump', function() return vim.fn.expand('%:t') == 'lib é.ral' end)
assert(vim.deep_equal(vim.api.nvim_win_get_cursor(0), { 2, 4 }))

eventually('the module to attach', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
vim.api.nvim_buf_set_lines(0, 1, 2, true, { 'let greet = { |n| $[$n + 1] }' })
eventually('the unsaved module to count', function() return messages(main):find('expected Int') end)

vim.lsp.get_clients()[1]:stop()
eventually('the server to end well', function() return status == 0 end)
print('Neovim: ok\n')
