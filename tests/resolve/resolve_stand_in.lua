-- As much of Resolve's scripting interface as V3 uses, after Blackmagic's README. It shows our logic, not Resolve's.
-- Returns a function that builds a project with one graded clip and installs the sandbox's globals.

return function(options)
    local world = { calls = {}, timelines = {}, imported = {} }

    local function list(items)
        items.__flags = 4194304
        return items
    end

    -- Every call goes through here, so that call number `options.fail_at` can fail. Other methods do not exist.
    local function object(state, methods)
        for name, method in pairs(methods) do
            state[name] = function(self, ...)
                assert(self == state, name .. " needs a colon")
                table.insert(world.calls, name)
                if #world.calls == options.fail_at then
                    if options.fail_by == "error" then error("Resolve failed") end
                    if options.fail_by == "false" then return false end
                    return nil
                end
                return method(...)
            end
        end
        return state
    end

    local function markable(state, methods, first, last)
        state.markers = {}
        function methods.AddMarker(frame, colour, name, note, _, tag)
            if state.markers[frame] or frame < first or frame > last then return false end
            state.markers[frame] = { colour = colour, name = name, note = note, tag = tag }
            return true
        end
        function methods.DeleteMarkerByCustomData(tag)
            for frame, marker in pairs(state.markers) do
                if marker.tag == tag then
                    state.markers[frame] = nil
                    return true
                end
            end
            return false
        end
        return object(state, methods)
    end

    local function new_media(properties, timeline)
        local media = { properties = properties, timeline = timeline }
        return object(media, {
            GetClipProperty = function(key) return properties[key] or "" end,
            GetUniqueId = function() return tostring(media) end,
        })
    end

    local function new_tool(comp, name, defaults)
        local tool = { name = name, values = {}, keys = {}, links = {} }
        for key, value in pairs(defaults) do tool.values[key] = value end
        tool.Input = object({}, {
            GetConnectedOutput = function()
                return tool.links.Input and object({}, { GetTool = function() return tool.links.Input end })
            end,
        })
        tool.zoom = object({}, {
            GetConnectedOutput = function() return tool.keys.zoom end,
            ConnectTo = function() tool.keys.zoom = nil end,
        })
        comp.tools[tool] = true
        return object(tool, {
            SetAttrs = function(attributes) tool.name = attributes.TOOLS_Name end,
            Delete = function() comp.tools[tool] = nil end,
            ConnectInput = function(input, upstream)
                if input ~= (name == "MediaOut1" and "Input" or "Source") then return false end
                tool.links[input] = upstream
                return true
            end,
            AddModifier = function(input, kind)
                if kind ~= "BezierSpline" or not tool.values[input] then return false end
                tool.keys[input] = { [comp.attributes.COMPN_CurrentTime] = tool.values[input] }
                return true
            end,
            SetInput = function(input, value, frame)
                if input == "update_model_version" and tool.values[input] then
                    tool.values.model_version = options.model_version
                elseif tool.keys[input] then
                    tool.keys[input][frame] = value
                elseif tool.values[input] then
                    tool.values[input] = value
                end
            end,
            GetInput = function(input, frame) return tool.keys[input] and tool.keys[input][frame] or tool.values[input] end,
        })
    end

    -- A composition spans its whole media. Resolve has numbered it from the media's start, and from the trim.
    local function new_comp(item)
        local start = options.comp_counts_from_trim and 0 or item.first
        local comp = { tools = {}, undo_depth = 0, attributes = {
            COMPN_GlobalStart = start - item.first,
            COMPN_GlobalEnd = start - item.first + tonumber(item.media.properties.Frames) - 1,
            COMPN_RenderStart = start, COMPN_RenderEnd = start + item.count - 1, COMPN_CurrentTime = start + 3,
        } }
        comp.out = new_tool(comp, "MediaOut1", {})
        comp.out.links.Input = new_tool(comp, "MediaIn1", {})
        return object(comp, {
            GetAttrs = function() return comp.attributes end,
            SetAttrs = function(new) comp.attributes.COMPN_CurrentTime = new.COMPN_CurrentTime end,
            StartUndo = function() comp.undo_depth = comp.undo_depth + 1 end,
            EndUndo = function() comp.undo_depth = comp.undo_depth - 1 end,
            FindTool = function(name)
                for tool in pairs(comp.tools) do
                    if tool.name == name then return tool end
                end
            end,
            AddTool = function(id) return id == options.tool_id and new_tool(comp, "Tool1", options.inputs) or nil end,
        })
    end

    local function new_item(media, first, count, start)
        local item = { media = media, first = first, count = count, start = start, comps = {} }
        item.inspector = { ZoomX = 1, FlipX = false, Opacity = 100 }
        return markable(item, {
            GetName = function() return options.name end,
            GetStart = function() return start end,
            GetDuration = function() return count end,
            GetLeftOffset = function() return first end,
            GetSourceStartFrame = function() return math.max(first - 1, 0) end, -- Reported to be one off at times.
            GetSourceEndFrame = function() return first + count * (options.speed or 1) - 1 end,
            GetMediaPoolItem = function() return not options.no_media and media or nil end,
            GetProperty = function(key)
                if key then return item.inspector[key] end
                return item.inspector
            end,
            SetProperty = function(key, value) item.inspector[key] = value; return true end,
            CopyGrades = function(targets) targets[1].grade = item.grade; return true end,
            GetColorGroup = function() return item.group end,
            AssignToColorGroup = function(group) item.group = group; return true end,
            GetFusionCompCount = function() return #item.comps end,
            GetFusionCompByIndex = function(index) return item.comps[index] end,
            GetFusionCompNameList = function() return list(#item.comps > 0 and { "Composition 1" } or {}) end,
            DeleteFusionCompByName = function(name) return name == "Composition 1" and table.remove(item.comps) end,
            AddFusionComp = function()
                table.insert(item.comps, new_comp(item))
                return item.comps[#item.comps]
            end,
        }, first, first + count - 1)
    end

    local project_settings = {
        useCustomSettings = "0", timelineFrameRate = 24, timelineResolutionWidth = "1920",
        colorScienceMode = options.colour_science or "davinciYRGB", colorSpaceTimeline = "Rec.709",
    }

    local function new_timeline(name)
        local timeline = { name = name, tracks = { {} }, settings = {} }
        for key, value in pairs(project_settings) do timeline.settings[key] = value end
        world.timelines[name] = timeline
        return markable(timeline, {
            GetStartFrame = function() return 86400 end,
            GetCurrentVideoItem = function() return not options.no_clip and timeline.tracks[#timeline.tracks][1] or nil end,
            GetTrackCount = function() return #timeline.tracks end,
            AddTrack = function() table.insert(timeline.tracks, {}); return true end,
            DeleteTrack = function(_, index) return world.page == "edit" and table.remove(timeline.tracks, index) end,
            SetTrackName = function() return true end,
            GetSetting = function(key) return key and (timeline.settings[key] or "") or timeline.settings end,
            SetSetting = function(key, value)
                if key ~= "useCustomSettings" and timeline.settings.useCustomSettings ~= "1" then return false end
                timeline.settings[key] = value
                return true
            end,
            GetMediaPoolItem = function()
                local last = timeline.tracks[1][#timeline.tracks[1]]
                return new_media({ Frames = last.start + last.count - 86400, FPS = 24 }, timeline)
            end,
        }, 0, 1000)
    end

    local pool = object({}, {
        CreateEmptyTimeline = function(name)
            if world.timelines[name] then return nil end
            world.current = new_timeline(name)
            return world.current
        end,
        DeleteTimelines = function(timelines) world.timelines[timelines[1].name] = nil; return true end,
        AppendToTimeline = function(clips)
            local clip = clips[1]
            local track = world.current.tracks[clip.trackIndex]
            local taken = track and #track > 0 and clip.recordFrame < track[#track].start + track[#track].count
            if not track or taken or clip.recordFrame < 86400 then return list({}) end
            local stop = math.min(clip.endFrame + (options.end_is_inclusive and 1 or 0), clip.mediaPoolItem.properties.Frames + 0)
            table.insert(track, new_item(clip.mediaPoolItem, clip.startFrame, stop - clip.startFrame, clip.recordFrame))
            return list({ track[#track] })
        end,
        ImportMedia = function(entries)
            table.insert(world.imported, entries[1])
            return list({ options.render and new_media(options.render) })
        end,
        GetSelectedClips = function() return list({ options.render and new_media(options.render) }) end,
    })
    local project = object({}, {
        GetMediaPool = function() return pool end,
        GetCurrentTimeline = function() return world.current end,
        SetCurrentTimeline = function(timeline) world.current = timeline; return true end,
        GetSetting = function(key) return project_settings[key] end,
    })
    local manager = object({}, { GetCurrentProject = function() return project end })

    world.page = "color"
    world.current = new_timeline("Edit")
    world.edit = world.current
    world.clip = new_item(new_media(options.media), options.trim, options.count, 86500)
    world.clip.grade, world.clip.group = "warm", "day"
    world.clip.inspector = { ZoomX = 1.1, FlipX = true, Opacity = 80 }
    world.clip.markers[options.trim] = { colour = "Blue", name = "The colourist's own" }
    world.edit.tracks[1][1] = world.clip

    resolve = object({}, {
        GetProjectManager = function() return manager end,
        OpenPage = function(page) world.page = page; return true end,
    })
    fu = object({}, options.no_dialog and {} or { RequestFile = function() return options.chosen end })
    bmd = { fileexists = options.fileexists }
    io, require, package, ffi, debug, python, os.execute, os.remove = nil
    print = function() end
    setmetatable(_G, { __newindex = function(_, name) error("the script made the global " .. name) end })
    return world
end
