package kernel

// Accelerated tells whether the assembly runs here, in place of the plain Go twins.
func Accelerated() bool { return accelerated }
