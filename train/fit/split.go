package fit

import "math/rand/v2"

// UpTo returns the indices from 0 to n-1.
func UpTo(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Pick returns the values at the given indices.
func Pick[T any](values []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}

// ByClass lists the rows of each class, in order.
func ByClass(y []int, classes int) [][]int {
	rows := make([][]int, classes)
	for row, class := range y {
		rows[class] = append(rows[class], row)
	}
	return rows
}

// Split is a division of rows into those to fit on and those to test on. Both are in order.
type Split struct{ Train, Test []int }

// SplitBy puts the rows from 0 to n-1 for which isTest holds into Test, and the rest into Train.
func SplitBy(n int, isTest func(row int) bool) Split {
	var s Split
	for row := range n {
		if isTest(row) {
			s.Test = append(s.Test, row)
		} else {
			s.Train = append(s.Train, row)
		}
	}
	return s
}

// Folds returns k stratified splits, in which each row is tested once. The row of a class of one
// is never tested, so that every split trains on every class; a split's Test may be empty.
func Folds(y []int, classes, k int, random *rand.Rand) []Split {
	foldOf, next := make([]int, len(y)), 0
	for _, rows := range ByClass(y, classes) {
		for _, i := range random.Perm(len(rows)) {
			foldOf[rows[i]] = next % k
			next++
		}
		if len(rows) == 1 {
			foldOf[rows[0]] = -1
		}
	}
	splits := make([]Split, k)
	for fold := range splits {
		splits[fold] = SplitBy(len(y), func(row int) bool { return foldOf[row] == fold })
	}
	return splits
}
