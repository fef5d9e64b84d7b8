run(function(job) return slow(job, 4) end)
