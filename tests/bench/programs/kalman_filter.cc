// Tracks a point in space for ROUNDS steps, with a Kalman filter on Eigen's fixed-size matrices.
#include <eigen3/Eigen/Core>
#include <eigen3/Eigen/LU>

#include "turns.h"

using Square = Eigen::Matrix<double, 6, 6>;

struct Filter {
	Eigen::Matrix<double, 6, 1> state = decltype(state)::Zero();
	Square covariance = Square::Identity(), motion = Square::Identity();
	Eigen::Matrix<double, 3, 6> sensor = decltype(sensor)::Identity();
};

__attribute__((noinline)) void step(Filter &filter, const Eigen::Vector3d &seen)
{
	auto &[state, covariance, motion, sensor] = filter;
	state = motion * state;
	covariance = motion * covariance * motion.transpose() + 1e-4 * Square::Identity();
	Eigen::Matrix3d doubt =
		sensor * covariance * sensor.transpose() + 0.01 * Eigen::Matrix3d::Identity();
	Eigen::Matrix<double, 6, 3> gain = covariance * sensor.transpose() * doubt.inverse();
	state += gain * (seen - sensor * state);
	covariance = (Square::Identity() - gain * sensor) * covariance;
}

int main(int argc, char **argv)
{
	Filter filter;
	filter.motion.topRightCorner<3, 3>().diagonal().fill(0.001);
	for (long long start = 0; next_turn(&start);)
		for (long round = argc > 1 ? strtol(argv[1], nullptr, 10) : 1; round--;)
			step(filter, Eigen::Vector3d(round % 7, round % 11, 1));
	return !filter.state.allFinite();
}
