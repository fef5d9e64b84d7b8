run(place_selected_render)
