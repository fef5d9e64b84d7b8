run(import_render)
