//go:build !edge

package main

import "github.com/urfave/cli/v2"

const edition = ""

var leftOut []string

func fishCompletion(c *cli.Context) (string, error) { return c.App.ToFishCompletion() }
