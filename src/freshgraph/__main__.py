from freshgraph.cli import main

main()
