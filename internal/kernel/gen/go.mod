module facerec/internal/kernel/gen

go 1.26.0
