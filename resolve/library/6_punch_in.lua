-- A zoom over the length of the clip. The length stays, so V3 goes in the clip's own composition.

local function only_comp(job)
    local count = need(job.item, "GetFusionCompCount")
    if count > 1 then -- A script cannot tell which of them is in use.
        stop("This clip has several Fusion compositions. Add V3 to the one you want on the Fusion page.")
    elseif count == 1 then
        return need(job.item, "GetFusionCompByIndex", 1)
    end
    local comp = need(job.item, "AddFusionComp")
    table.insert(job.undo, function()
        try(job.item, "DeleteFusionCompByName", (try(job.item, "GetFusionCompNameList") or {})[1])
    end)
    return comp
end

local function key_zoom(comp, tool, zoom)
    local first, last = comp_frame(comp, "RenderStart"), comp_frame(comp, "RenderEnd")
    -- A new spline gets a key at the playhead, which would put a kink in the move.
    local playhead = comp_frame(comp, "CurrentTime")
    try(comp, "SetAttrs", { COMPN_CurrentTime = first })
    if comp_frame(comp, "CurrentTime") ~= first then
        refused("to move the composition's playhead")
    end
    need(tool, "AddModifier", "zoom", "BezierSpline")
    try(comp, "SetAttrs", { COMPN_CurrentTime = playhead })
    set(tool, "zoom", 1, first)
    set(tool, "zoom", zoom, last)
end

local function punch_in(job, zoom)
    local comp = only_comp(job)
    local tool = try(comp, "FindTool", TOOL_NAME) -- A slowed clip has one, and one pass is sharper than two.
    if tool and (try(tool.zoom, "GetConnectedOutput") or need(tool, "GetInput", "zoom") ~= 1) then
        stop("This clip is already zoomed by V3. Change its Zoom on the Fusion page.")
    end

    local open = true
    local function close_undo()
        if open then
            open = false
            try(comp, "EndUndo", true)
        end
    end
    try(comp, "StartUndo", "V3 Punch In")
    table.insert(job.undo, close_undo)
    if tool then
        table.insert(job.undo, function()
            try(tool.zoom, "ConnectTo", nil)
            try(tool, "SetInput", "zoom", 1)
        end)
    end
    -- The Input Range takes in the handles, so that transitions and later trims still have moving pictures.
    tool = tool or add_v3(job, comp, comp_frame(comp, "GlobalStart"), comp_frame(comp, "GlobalEnd"))
    key_zoom(comp, tool, zoom)
    close_undo()
    return job.item, ("Zooms from 1 to %g. Change Zoom and Center on the V3 node of the Fusion page."):format(zoom)
end
