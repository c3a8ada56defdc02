qp_add_subdirectories()
