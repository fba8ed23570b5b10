/* The guard of arm.hpp. Each class is named after how its transactions should end. */
#include <arm.hpp>

#include <utility>

static arm_int32_t named(const char *name)
{
    static arm_int32_t application = arm_init("scopes", nullptr, 0, nullptr, 0);
    return arm_getid(application, name, nullptr, 0, nullptr, 0);
}

/* Its destructor runs while an exception unwinds. */
struct CleanUp {
    ~CleanUp()
    {
        arm::Transaction unharmed(named("good"));
        try {
            arm::Transaction own_exception(named("failed"));
            throw 2;
        } catch (int) {
        }
    }
};

int main()
{
    try {
        arm::Transaction unwound(named("failed")), stopped(named("good"));
        stopped.stop(ARM_GOOD);
        CleanUp clean_up;
        throw 1;
    } catch (int) {
        arm::Transaction in_handler(named("good"));
    }

    arm::Transaction first(named("aborted"), ARM_PARENT_NONE);
    first.set_status(ARM_ABORT);
    arm::Transaction moved(std::move(first));
    first.stop(ARM_FAILED);
    moved.label("user", "ann");
    arm::Transaction child(named("good"), moved.handle());
    child.quantity("bytes", 5);
    arm::Transaction refused(-1);
}
