# These need llvm-mc and llvm-mca, from the llvm package.
.PHONY: generate check-generated neon-estimate

generate: ## Write the assembly of internal/kernel
	go -C internal/kernel/gen run .

check-generated: ## Fail if the committed assembly is not what the generator writes
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && go -C internal/kernel/gen run . -dir "$$fresh" && \
	for file in $$( (ls "$$fresh"; cd internal/kernel; ls z*) | sort -u); do \
		diff -u "internal/kernel/$$file" "$$fresh/$$file" || exit 1; \
	done

neon-estimate: ## Estimate the speed of the NEON inner loops on a Raspberry Pi 4 and 5
	go -C internal/kernel/gen run . -estimate
