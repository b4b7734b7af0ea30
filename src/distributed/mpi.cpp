#include "distributed/mpi.hpp"

#include <link.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <vector>

#include "core/settings.hpp"
#include "gpu/shared_library.hpp"

namespace sennit::distributed::mpi {
namespace {

/// Room for an MPI_Status of any of the three interfaces.
using Status = std::array<i64, 8>;

struct Constants {
  Handle world;
  Handle null;
  Handle byte;
  Handle errors_return;
  int thread_serialized;
};

constexpr Constants mpich_constants{0x44000000, 0x04000000, 0x4C00010D, 0x54000001, 2};
constexpr Constants standard_constants{0x101, 0x100, 0x247, 0x143, 2048};

/// Open MPI's C handles are addresses and MPICH's are large integers, so none is below this.
constexpr Handle lowest_handle = 4096;

struct Library {
  gpu::SharedLibrary file;

  template <class... Args>
  using Function = gpu::Symbol<int(Args...)>;

  Function<int*> initialized{file, "MPI_Initialized"};
  Function<int*> finalized{file, "MPI_Finalized"};
  Function<int*, char***, int, int*> init{file, "MPI_Init_thread"};
  Function<> finalize{file, "MPI_Finalize"};
  Function<Handle, int> abort{file, "MPI_Abort"};
  Function<int, char*, int*> error_string{file, "MPI_Error_string"};
  Function<Handle, Handle*> duplicate{file, "MPI_Comm_dup"};
  Function<Handle*> free{file, "MPI_Comm_free"};
  Function<Handle, Handle> set_error_handler{file, "MPI_Comm_set_errhandler"};
  Function<Handle, int*> is_inter{file, "MPI_Comm_test_inter"};
  Function<Handle, int*> rank{file, "MPI_Comm_rank"};
  Function<Handle, int*> size{file, "MPI_Comm_size"};
  Function<const void*, int, Handle, int, int, Handle, Handle*> send{file, "MPI_Isend"};
  Function<void*, int, Handle, int, int, Handle, Handle*> receive{file, "MPI_Irecv"};
  Function<Handle*, int*, Status*> test{file, "MPI_Test"};
  Function<Handle*> cancel{file, "MPI_Cancel"};
  Function<const Status*, int*> test_cancelled{file, "MPI_Test_cancelled"};
  Function<int, int, Handle, int*, Status*> probe{file, "MPI_Iprobe"};
  Function<const Status*, Handle, int*> count{file, "MPI_Get_count"};
  Constants constants = find_constants();

  Constants find_constants() const {
    // A program that is linked against Open MPI has its own copies of these objects.
    const auto address = [&](const char* name) {
      void* in_program = ::dlsym(RTLD_DEFAULT, name);
      return reinterpret_cast<Handle>(in_program != nullptr ? in_program : file.find<void>(name));
    };
    if (file.find<void>("ompi_mpi_comm_world") != nullptr) {
      return {address("ompi_mpi_comm_world"), address("ompi_mpi_comm_null"),
              address("ompi_mpi_byte"), address("ompi_mpi_errors_return"), 2};
    }
    int major = 0;
    int minor = 0;
    if (auto* version = file.find<int(int*, int*)>("MPI_Abi_get_version")) version(&major, &minor);
    return major > 0 ? standard_constants : mpich_constants;
  }
};

/// The paths of the libraries in this process whose names suggest an MPI.
std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
    if (std::filesystem::path(object->dlpi_name).filename().string().starts_with("libmpi"))
      static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(visit, &paths);
  return paths;
}

std::vector<std::string> candidates() {
  std::vector<std::string> names = loaded_libraries();
  if (const std::string chosen = setting("SENNIT_MPI"); !chosen.empty()) {
    names.push_back(chosen);
    return names;
  }
  names.insert(names.end(), {"libmpi.so.12", "libmpich.so.12", "libmpi_abi.so.1", "libmpi.so"});
  // MPICH's launcher sets this, and Open MPI's does not.
  const bool is_hydra = !setting("PMI_SIZE").empty();
  names.insert(is_hydra ? names.end() : names.end() - 4, "libmpi.so.40");
  return names;
}

const Library& library() {
  static const Library& opened = *[] {
    std::string reason;
    for (const std::string& name : candidates()) {
      try {
        // Open MPI's plug-ins find its symbols only if they are global.
        auto* found = new Library{gpu::SharedLibrary(name, RTLD_GLOBAL)};
        log("using {}", name);
        return found;
      } catch (const DeviceError& error) {
        reason = error.what();
      }
    }
    fail<DeviceError>(
        "found no MPI library ({}); install Open MPI or MPICH, as with 'apt install openmpi-bin' "
        "or 'conda install mpich', or load your cluster's module, or set SENNIT_MPI to the "
        "library's path",
        reason);
  }();
  return opened;
}

/// Sennit asks only for MPI_THREAD_SERIALIZED, so its threads take turns to call MPI.
std::mutex calling;

template <class Function, class... Args>
void call(const Function& function, Args... args) {
  const std::scoped_lock lock(calling);
  const int code = function.call(args...);
  if (code == 0) return;
  std::array<char, KiB> text{};
  int length = 0;
  library().error_string.call(code, text.data(), &length);
  fail<DeviceError>("{} failed: {}", function.name, text.data());
}

template <class Function, class... Args>
int ask(const Function& function, Args... args) {
  int answer = 0;
  call(function, args..., &answer);
  return answer;
}

bool is_running() { return ask(library().initialized) != 0 && ask(library().finalized) == 0; }

/// MPI_Finalize waits for all the ranks. A rank that exits with an error skips it, so that the
/// launcher ends the others instead of hanging.
void finish_at_exit(int status, void* starter) {
  if (status == 0 && *static_cast<pid_t*>(starter) == ::getpid() && is_running())
    library().finalize.call();
}

void start() {
  const Library& mpi = library();
  if (ask(mpi.initialized) != 0) return;
  ask(mpi.init, nullptr, nullptr, mpi.constants.thread_serialized);
  static pid_t starter = ::getpid();
  ::on_exit(finish_at_exit, &starter);
}

}  // namespace

int launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const std::string count = setting(name); !count.empty())
      return std::max(std::atoi(count.c_str()), 1);
  }
  return 1;
}

bool was_launched_as_job() {
  return launched_ranks() > 1 &&
         !(setting("PMI_SIZE") + setting("PMIX_RANK") + setting("OMPI_COMM_WORLD_SIZE")).empty();
}

void check_running() {
  if (!is_running())
    fail<DeviceError>(
        "MPI is not running: a communicator is used between MPI_Init and MPI_Finalize");
}

Handle world() {
  static std::once_flag once;
  std::call_once(once, start);
  return library().constants.world;
}

Handle from_fortran(int communicator) {
  check_running();
  for (const char* name : {"MPI_Comm_f2c", "MPI_Comm_fromint"}) {
    // In MPICH, a communicator's Fortran handle is the same integer as its C handle.
    if (library().constants.world == mpich_constants.world) break;
    if (auto* convert = library().file.find<Handle(int)>(name)) return convert(communicator);
  }
  return static_cast<u32>(communicator);
}

Handle duplicate(Handle communicator) {
  check_running();
  const Library& mpi = library();
  if (communicator == 0 || communicator == mpi.constants.null)
    fail("Communicator: this rank was given the null communicator");
  if (communicator < lowest_handle && mpi.constants.world != standard_constants.world)
    fail(
        "Communicator: {} is not a C handle of this MPI library; it may be Fortran's handle, or "
        "another library's",
        communicator);
  if (ask(mpi.is_inter, communicator) != 0)
    fail<TypeError>("Communicator: an intercommunicator has two groups of ranks; merge them first");
  if (launched_ranks() > 1 && size_of(mpi.constants.world) == 1) {
    fail<DeviceError>(
        "the launcher started {} ranks, but the MPI library sees one; use that library's own "
        "launcher, or set SENNIT_MPI to the launcher's library",
        launched_ranks());
  }
  Handle copy = 0;
  call(mpi.duplicate, communicator, &copy);
  call(mpi.set_error_handler, copy, mpi.constants.errors_return);
  return copy;
}

void release(Handle communicator) noexcept {
  const std::scoped_lock lock(calling);
  int has_ended = 0;
  library().finalized.call(&has_ended);
  if (has_ended == 0) library().free.call(&communicator);
}

int rank_in(Handle communicator) { return ask(library().rank, communicator); }
int size_of(Handle communicator) { return ask(library().size, communicator); }

void abort_job(int status) {
  if (is_running()) library().abort.call(library().constants.world, status);
}

Handle start_send(Handle communicator, int peer, int tag, std::span<const std::byte> bytes) {
  Handle request = 0;
  call(library().send, bytes.data(), static_cast<int>(bytes.size()), library().constants.byte, peer,
       tag, communicator, &request);
  return request;
}

Handle start_receive(Handle communicator, int peer, int tag, std::span<std::byte> bytes) {
  Handle request = 0;
  call(library().receive, bytes.data(), static_cast<int>(bytes.size()), library().constants.byte,
       peer, tag, communicator, &request);
  return request;
}

void cancel(Handle& request) { call(library().cancel, &request); }

Progress test(Handle& request, bool may_be_cancelled) {
  int has_ended = 0;
  Status status{};
  call(library().test, &request, &has_ended, &status);
  if (has_ended == 0) return Progress::pending;
  return may_be_cancelled && ask(library().test_cancelled, &status) != 0 ? Progress::cancelled
                                                                         : Progress::finished;
}

std::optional<i64> probe(Handle communicator, int peer, int tag) {
  int is_waiting = 0;
  Status status{};
  call(library().probe, peer, tag, communicator, &is_waiting, &status);
  if (is_waiting == 0) return std::nullopt;
  return ask(library().count, &status, library().constants.byte);
}

}  // namespace sennit::distributed::mpi
