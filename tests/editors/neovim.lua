-- Files a buffer that has unsaved text, and writes down what the buffer held after each step.
local job = vim.json.decode(os.getenv("JOB"))
local seen, told, before_edit = {}, 0, nil

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n") .. "\n"
end

local handlers = {
  ["window/showMessage"] = function() told = told + 1 end,
  ["workspace/applyEdit"] = function(...)
    local meanwhile = before_edit
    before_edit = nil
    if meanwhile then meanwhile() end
    local answer = vim.lsp.handlers["workspace/applyEdit"](...)
    if meanwhile then seen.stale = text() end
    return answer
  end,
}

local function file()
  local before = told
  -- Ends the undo step, as a key would.
  vim.cmd("let &l:undolevels = &l:undolevels")
  vim.lsp.buf_request(0, "workspace/executeCommand", { command = "harnessd.file", arguments = { vim.uri_from_bufnr(0) } }, function() end)
  assert(vim.wait(90000, function() return told > before end))
end

local ok, problem = pcall(function()
  local is_ready = false
  local start = vim.lsp.start or vim.lsp.start_client
  vim.lsp.buf_attach_client(0, start({ name = "harnessd", cmd = job.command, handlers = handlers, on_attach = function() is_ready = true end }))
  assert(vim.wait(90000, function() return is_ready end))

  -- The buffer is still at version 0, for which Neovim would take a stale edit.
  before_edit = function() vim.api.nvim_buf_set_lines(0, 4, 4, true, { "Typed meanwhile." }) end
  file()
  seen.retried = text()

  vim.api.nvim_buf_set_lines(0, -1, -1, true, { "idea: a 👩‍🌾 pond" })
  seen.typed = text()
  vim.fn.search("stays here")
  file()
  seen.filed, seen.cursor = text(), vim.api.nvim_get_current_line()
  vim.cmd("undo")
  seen.undone = text()
  file()
  seen.disk = table.concat(vim.fn.readfile(vim.fn.expand("%"), "b"), "\n")
  vim.cmd("write")
end)
seen.problem = not ok and problem or nil
vim.fn.writefile({ vim.json.encode(seen) }, job.report)
vim.cmd("quitall!")
