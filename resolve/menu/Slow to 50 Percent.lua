run(function(job) return slow(job, 2) end)
