//go:build !edge

package main

const edition = ""

var leftOut []string
