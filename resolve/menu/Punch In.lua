run(function(job) return punch_in(job, 1.5) end)
