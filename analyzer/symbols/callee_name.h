/*
 * Names a callback for what it calls. All that ROS 2 knows of one that std::bind() made is the
 * binder's type, which has the class and the parameters of a method, but not its name.
 */
#pragma once

/*
 * "Lidar::{method}()" for "std::_Bind<void (Lidar::*(Lidar*))()>", "{function}(int)" for a bound
 * function, and a bound lambda's own name. Any other name is copied. The caller frees the result.
 */
char *qp_callee_name(const char *name);
