foreach(name IN ITEMS store stream track)
	target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/analyzer/viewer/index/${name}.c)
endforeach()
