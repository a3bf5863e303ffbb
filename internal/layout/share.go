package layout

// Share returns one task's range of n things. The ranges differ by at most one, and the longer ones are spread among the others.
func Share(n, tasks, task int) (first, end int) {
	start := func(task int) int { return n/tasks*task + int(int64(n%tasks)*int64(task)/int64(tasks)) }
	return start(task), start(task + 1)
}

// GCD is the greatest common divisor.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
