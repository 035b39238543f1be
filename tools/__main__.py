from notesort.tools.cli import main

main()
