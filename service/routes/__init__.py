"""The routes, a module for each noun. `service.app` lists their routers."""
