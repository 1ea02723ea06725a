//go:build edge

package main

import (
	"github.com/urfave/cli/v2"

	"facerec/infer"
)

func modelReportFlags() []cli.Flag {
	return []cli.Flag{&cli.StringFlag{Name: "report", Hidden: true}}
}

func writeModelReport(c *cli.Context, _ *infer.Model) error {
	if c.IsSet("report") {
		return usagef(c, "the edge binary writes no reports; the full binary does")
	}
	return nil
}
