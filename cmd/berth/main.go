// Command berth runs stateful services on Apache Mesos.
package main

import (
	"os"

	"github.com/berth/berth/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
