run(show_render_range)
