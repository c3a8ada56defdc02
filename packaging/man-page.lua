-- A pandoc filter that gives a page of docs/ the form of a man page: NAME, SYNOPSIS and SEE ALSO,
-- tagged paragraphs for tables, and the names of other pages for links.
local source = PANDOC_STATE.input_files[1]
local see_also, seen = pandoc.List(), {}

-- Returns the name, section and summary in the file's first line, or nil if it is no man page.
local function man_page_of(path)
	local file = assert(io.open(path))
	local line = file:read()
	file:close()
	return line:match("^<!%-%- man (.-)%((%d)%): (.*) %-%->$")
end

local function link(element)
	local file = element.target:match("^([%w-]+%.md)")
	if not file then
		return element.content
	end
	local name, section = man_page_of(pandoc.path.join({ pandoc.path.directory(source), file }))
	local reference = name and name .. "(" .. section .. ")" or "share/doc/qprof/" .. file
	if not seen[reference] then
		seen[reference] = true
		see_also:insert(reference)
	end
	return element.content .. { pandoc.Space(), pandoc.Str("[" .. (name and reference or file) .. "]") }
end

-- Sentences do not fit side by side in 80 columns, so the first cell is a tag over the others.
local function tagged_paragraphs(element)
	local simple = pandoc.utils.to_simple_table(element)
	local items = pandoc.List()
	for _, row in ipairs(simple.rows) do
		local lines = pandoc.List()
		for column = 2, #row do
			local cell = pandoc.utils.blocks_to_inlines(row[column])
			if #cell > 0 and #lines > 0 then
				lines:insert(pandoc.RawInline("man", "\n.br\n"))
			end
			if #cell > 0 and #row > 2 then
				lines:insert(pandoc.Emph(pandoc.utils.blocks_to_inlines(simple.headers[column])))
				lines:extend({ pandoc.Str(":"), pandoc.Space() })
			end
			lines:extend(cell)
		end
		items:insert({ pandoc.utils.blocks_to_inlines(row[1]), { { pandoc.Plain(lines) } } })
	end
	return pandoc.DefinitionList(items)
end

local function heading(element)
	local text = pandoc.utils.stringify(element)
	return pandoc.Header(math.max(element.level - 1, 1), element.level == 2 and text:upper() or text)
end

local function frame(document)
	local name, section, summary = man_page_of(source)
	local body = document.blocks:filter(function(block) return block.t ~= "RawBlock" end)
	body:remove(1) -- NAME takes the title's place.

	local blocks = pandoc.List({ pandoc.Header(1, "NAME"), pandoc.Para(name .. " - " .. summary) })
	if body[1].t == "CodeBlock" then
		blocks:extend({ pandoc.Header(1, "SYNOPSIS"), body:remove(1) })
	end
	blocks:insert(pandoc.Header(1, "DESCRIPTION"))
	blocks:extend(body)
	if name ~= "qprof" and not seen["qprof(1)"] then
		see_also:insert(1, "qprof(1)")
	end
	blocks:extend({ pandoc.Header(1, "SEE ALSO"), pandoc.Para(table.concat(see_also, ", ")) })
	return pandoc.Pandoc(blocks, { title = name:upper(), section = section, header = "qprof manual",
		adjusting = "l" })
end

-- An option must be found by a search and survive a copy, so its dashes are not hyphens.
local function literal(element)
	local text = element.text:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("'", "\\(aq")
	return pandoc.RawInline("man", "\\%\\f[B]" .. text .. "\\f[R]")
end

return {
	{ Header = heading },
	{ Code = literal, Link = link, Image = function() return {} end },
	{ Table = tagged_paragraphs, Pandoc = frame },
}
