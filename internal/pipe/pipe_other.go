//go:build !linux

package pipe

func resize(uintptr, int) {}
