from addalib.batch.cli import main

main()
