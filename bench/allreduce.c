/* It prints the mean microseconds of an MPI_Allreduce for each pair of bytes and rounds. */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static double allreduce_us(int count, int rounds, int ranks)
{
	long *ours = calloc(2 * (size_t)count, sizeof(long)), *sums = ours + count;
	double begun = 0;

	if (!ours)
		err(1, "calloc");
	/* The first rounds make the connections, and are not timed. */
	for (int round = -rounds / 10 - 1; round < rounds; round++) {
		if (!round)
			begun = MPI_Wtime();
		ours[count - 1] = round;
		MPI_Allreduce(ours, sums, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
		if (sums[count - 1] != (long)round * ranks)
			errx(1, "a sum is wrong");
	}
	free(ours);
	return (MPI_Wtime() - begun) * 1e6 / rounds;
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 1; i + 1 < argc; i += 2) {
		double us = allreduce_us((int)(strtol(argv[i], nullptr, 0) / sizeof(long)),
		                         (int)strtol(argv[i + 1], nullptr, 0), ranks);

		if (!rank)
			printf("%.3f\n", us);
	}
	return MPI_Finalize();
}
