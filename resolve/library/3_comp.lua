-- Putting the V3 plug-in into a Fusion composition.
-- Nothing here locks the composition: a value set under a lock reads back right, but is missing from the render.

local TOOL_ID = "ofx.org.v3plugin.retimezoom"
local TOOL_NAME = "V3"
local PLACE_AUTOMATICALLY = -32768
local LINEAR, LOG_OR_DISPLAY = 1, 2

-- A trimmed clip's first picture is at RenderStart, and its handles reach from GlobalStart to GlobalEnd.
local function comp_frame(comp, attribute)
    return need(comp, "GetAttrs")["COMPN_" .. attribute] or refused("to give the composition's " .. attribute)
end

-- SetInput answers nothing either way, so the value is read back.
local function set(tool, name, value, ...)
    try(tool, "SetInput", name, value, ...)
    if math.abs((tonumber(try(tool, "GetInput", name, ...)) or math.huge) - value) > 1e-6 then
        stop("V3's " .. name .. " cannot be set. Run `v3 install ofx resolve` and restart Resolve.")
    end
end

-- Color management hands Fusion linear light. Without it, pixels are as the file has them.
local function encoding(job)
    local science = try(job.timeline, "GetSetting", "colorScienceMode")
    if not science or science == "" then
        science = need(job.project, "GetSetting", "colorScienceMode")
    end
    local path = try(try(job.item, "GetMediaPoolItem"), "GetClipProperty", "File Path") or ""
    return (science ~= "davinciYRGB" or path:lower():find("%.exr$")) and LINEAR or LOG_OR_DISPLAY
end

-- Adds V3 just before the composition's output, reading frames `first` to `last` and starting with `first`.
local function add_v3(job, comp, first, last)
    local out = try(comp, "FindTool", "MediaOut1")
    local upstream = out and try(try(out.Input, "GetConnectedOutput"), "GetTool")
        or stop("Nothing is connected to MediaOut1 in this clip's composition. Connect it on the Fusion page.")
    local tool = try(comp, "AddTool", TOOL_ID, PLACE_AUTOMATICALLY, PLACE_AUTOMATICALLY)
        or stop("Resolve has not loaded the V3 plug-in. Run `v3 install ofx`, then `v3 doctor`, and restart Resolve.")
    table.insert(job.undo, function()
        try(out, "ConnectInput", "Input", upstream)
        try(tool, "Delete")
    end)
    try(tool, "SetAttrs", { TOOLS_Name = TOOL_NAME })
    need(tool, "ConnectInput", "Source", upstream)
    need(out, "ConnectInput", "Input", tool)

    set(tool, "input_range_first", first)
    set(tool, "input_range_last", last)
    set(tool, "use_input_range", 1)
    set(tool, "encoding", encoding(job))
    try(tool, "SetInput", "AllowResize", 1) -- Fusion's own switch, without which Scale would crop.
    try(tool, "SetInput", "update_model_version", 1)
    if (try(tool, "GetInput", "model_version") or "") == "" then
        table.insert(job.warnings, "Press Use Installed Model on the V3 node, so that an upgrade cannot go unnoticed.")
    end
    return tool
end
