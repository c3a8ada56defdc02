# Installs docs/, and makes a man page of each file there whose first line names one.
if(QPROF_HAS_ANALYZER)
	install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}
		COMPONENT analyzer)
endif()

# A small target is built with as few tools as possible, and runs without man pages.
find_program(PANDOC pandoc)
if(NOT PANDOC)
	message(NOTICE "The man pages are left out: install pandoc to have them.")
	return()
endif()

set(filter ${CMAKE_CURRENT_LIST_DIR}/man-page.lua)
set(man_pages)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(source IN LISTS sources)
	file(STRINGS ${source} first_line LIMIT_COUNT 1)
	if(NOT first_line MATCHES "^<!-- man ([^(]+)\\(([1-8])\\): ")
		continue()
	endif()
	set(name ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
	set(section man${CMAKE_MATCH_2})
	if(name MATCHES "^qprof-(record|attach|ps|doctor|cc)\\.1$|^qprof\\.h\\.3$")
		set(component target)
	elseif(QPROF_HAS_ANALYZER)
		set(component analyzer)
	else()
		continue()
	endif()
	set(page ${PROJECT_BINARY_DIR}/share/man/${section}/${name})
	file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/${section})
	add_custom_command(OUTPUT ${page} DEPENDS ${source} ${filter} VERBATIM
		COMMAND ${PANDOC} --from gfm --to man --standalone --lua-filter ${filter}
			--variable "footer=qprof ${PROJECT_VERSION}" --output ${page} ${source})
	install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/${section} COMPONENT ${component})
	list(APPEND man_pages ${page})
endforeach()
add_custom_target(man-pages ALL DEPENDS ${man_pages})
