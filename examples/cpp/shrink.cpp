// Optimizes a model through the installed library: shrink IN OUT
#include <onnxc/optimize.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: shrink IN OUT\n";
    return 2;
  }
  try {
    onnxc::OptimizeReport report;
    onnxc::optimize(onnxc::load(argv[1]), {}, &report).save(argv[2]);
    std::cout << report.before.nodes << " nodes became " << report.after.nodes << "\n";
  } catch (const onnxc::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
