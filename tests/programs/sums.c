/*
 * Ranks add up arrays and check each sum. After the first round, rank 0 says so, and the rounds go
 * on until the file that the argument names exists.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT 16384

static void add_up(int rank, long ranks, long round)
{
	static long own[COUNT], sums[COUNT];

	for (int i = 0; i < COUNT; i++)
		own[i] = (long)rank * i + round;
	MPI_Allreduce(own, sums, COUNT, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < COUNT; i++)
		if (sums[i] != ranks * (ranks - 1) / 2 * i + ranks * round)
			MPI_Abort(MPI_COMM_WORLD, 99);
}

int main(int argc, char **argv)
{
	int rank, ranks, is_over = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (long round = 0; !is_over; round++) {
		add_up(rank, ranks, round);
		if (!rank && !round) {
			puts("running");
			fflush(stdout);
		}
		is_over = argc < 2 || !access(argv[1], F_OK);
		MPI_Bcast(&is_over, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
	if (!rank)
		printf("%d ranks have the right sums\n", ranks);
	return MPI_Finalize();
}
