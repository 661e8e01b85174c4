from x2vec.cli.main import main

main()
