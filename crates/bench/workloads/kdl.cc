// Inverse kinematics of a long arm with Orocos KDL. Run as `driver WORKLOAD PERCENT`; it prints a sum of the results.
#include <chainiksolverpos_lma.hpp>
#include <chainiksolvervel_wdls.hpp>
#include <cstdio>
#include <string>

using namespace KDL;

int main(int, char **words) {
  const unsigned joints = 24;
  Chain arm;
  JntArray start(joints), result(joints);
  for (unsigned i = 0; i < joints; i++) {
    arm.addSegment(Segment(Joint(i % 2 ? Joint::RotY : Joint::RotZ), Frame(Vector(0.02, 0.01 * (i % 3), 0.1))));
    start(i) = 0.1 * (i % 5);
  }
  ChainIkSolverPos_LMA position(arm);
  ChainIkSolverVel_wdls velocity(arm);
  const bool is_position = std::string(words[1]) == "position";
  double sum = 0;
  for (long round = atol(words[2]) * (is_position ? 30 : 200); round > 0; round--) {
    const Vector goal(0.5 + 0.001 * (round % 100), 0.3, 1.2);
    if (is_position)
      position.CartToJnt(start, Frame(goal), result);
    else
      velocity.CartToJnt(start, Twist(goal, goal), result);
    sum += result.data.sum();
  }
  printf("%a\n", sum);
}
