vim.filetype.add({ extension = { ral = 'ral' } })
vim.lsp.config('firn', {
  cmd = { 'firn', 'lsp' },
  filetypes = { 'ral' },
  root_markers = { 'firn.ral', '.git' },
})
vim.lsp.enable('firn')
