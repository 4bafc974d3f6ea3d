// Adloop picks the ad for each page, fits it to the article, keeps it safe, and learns from clicks and reviewers.
package main

import (
	"os"

	"github.com/adloop/adloop/internal/cli"
)

func main() { os.Exit(cli.Main()) }
